// Who leads, who is in sync, and how far the others are behind.
import { may, send } from "../api.js";
import { broker } from "../broker.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { ask } from "../forms.js";
import { table } from "../table.js";
import {
  badge,
  button,
  card,
  empty,
  figure,
  heading,
  link,
  name,
  none,
  notice,
  state,
  tiles,
} from "../widgets.js";

/**
 * @import {Column} from "../table.js"
 * @import {Cluster, Member, OpenPage} from "../types.js"
 * @import {Tone} from "../widgets.js"
 */

/** @type {Record<Member["state"], [string, Tone]>} */
const STATES = {
  leading: ["Leading", "good"],
  following: ["Following", "good"],
  catching_up: ["Catching up", "warn"],
  copying: ["Copying", "warn"],
  waiting: ["Waiting", "warn"],
  absent: ["Absent", "bad"],
};

/**
 * @param {Cluster} cluster
 * @returns {Column<Member>[]}
 */
function memberColumns({ node }) {
  return [
    {
      title: "Node",
      cell: (member) => [name(member.name), member.name === node && badge("this node")],
    },
    { title: "State", cell: (member) => state(...STATES[member.state]) },
    { title: "In sync", cell: (member) => (member.in_sync ? "Yes" : state("No", "warn")) },
    { title: "Lag", kind: "number", cell: (member) => figure(member.lag_bytes, format.bytes) },
  ];
}

/**
 * What is not yet an outage. That, and blocked publishers, have banners on every page.
 * @param {Cluster} cluster
 */
export function clusterWarnings({ in_service, in_sync, min_in_sync, members }) {
  if (!in_service) return null;
  const behind = members.filter((member) => !member.in_sync);
  const isLast = in_sync.length === min_in_sync;
  const risk =
    min_in_sync === 1
      ? "Only the leader is sure to have what it confirms."
      : "If one more fails, publishers of persistent messages are blocked.";
  return [
    behind.map((member) =>
      notice(
        "warn",
        ["Node ", link(["cluster"], name(member.name)), " is out of sync:"],
        `it is ${STATES[member.state][0].toLowerCase()}, and can't take over.`,
      ),
    ),
    isLast && notice("warn", "There is no node to spare.", risk),
  ];
}

/** @param {Cluster} cluster */
function stepDownButton({ in_service, in_sync, leader }) {
  const stepDown = () =>
    ask({
      title: ["Have ", name(leader), " step down?"],
      content: h(
        "p",
        {},
        "Another node that is in sync takes over. Every client has to connect again, and you ",
        "have to log in again. Transient messages and queues that aren't durable are lost.",
      ),
      verb: "Step down",
      isDangerous: true,
      async act() {
        const former = await send("POST", "cluster/step-down");
        return `${former.leader} is stepping down.`;
      },
    });
  const isOff = !in_service || in_sync.every((each) => each === leader);
  return button("Step down", stepDown, {
    class: "danger",
    isOff,
    title: isOff && "This needs a leader, and another node that is in sync.",
  });
}

function view() {
  const { cluster, isSingle } = broker;
  if (!cluster) return [heading("Cluster"), isSingle && empty("This broker is not in a cluster.")];
  const { leader, in_sync, min_in_sync, epoch, members } = cluster;
  return [
    heading("Cluster", { actions: may("administrator") && stepDownButton(cluster) }),
    clusterWarnings(cluster),
    tiles({
      Leader: leader ? name(leader) : none("None"),
      "In sync": format.count(in_sync.length),
      "Needed in sync": format.count(min_in_sync),
      Epoch: format.count(epoch),
    }),
    card(
      "Nodes",
      null,
      members.length > 0
        ? table(memberColumns(cluster), members, (member) => member.name)
        : empty("No node is known."),
    ),
  ];
}

/** @type {OpenPage} */
export function clusterPage() {
  return { title: "Cluster", load: async () => {}, view };
}
