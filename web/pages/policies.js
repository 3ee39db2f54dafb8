import { at, may, requireAbsent, send } from "../api.js";
import { loadVhosts, vhostField } from "../broker.js";
import { h } from "../dom.js";
import { ask, input, readObject, select, textArea } from "../forms.js";
import { Listing } from "../table.js";
import { button, card, code, figure, heading, name, pairs, rowButton } from "../widgets.js";

/**
 * @import {OpenPage, Table} from "../types.js"
 * @typedef {{path: string, noun: string, mayChange: boolean}} Kind
 *
 * @typedef {{vhost: string, name: string, pattern: string, "apply-to": string, priority: number,
 *   definition: Table}} Policy
 */

const TARGETS = ["queues", "classic_queues", "quorum_queues", "streams", "exchanges", "all"];

/**
 * @param {Kind} kind
 * @param {Policy} [policy] or else a new one
 */
function edit({ path, noun }, policy) {
  ask({
    title: policy ? ["Edit ", name(policy.name)] : `New ${noun}`,
    content: [
      !policy && h("div.pair", {}, input("Name", "name", { required: true }), vhostField()),
      input("Pattern", "pattern", { value: policy?.pattern, placeholder: "^orders\\." }),
      h(
        "div.pair",
        {},
        select("Applies to", "target", TARGETS, policy?.["apply-to"]),
        input("Priority", "priority", { type: "number", value: policy?.priority ?? 0 }),
      ),
      textArea("Definition, in JSON", "definition", {
        rows: 6,
        text: JSON.stringify(policy?.definition, null, 2),
        placeholder: '{"max-length": 10000, "dead-letter-exchange": "dead"}',
      }),
    ],
    verb: "Save",
    async act(values) {
      const place = policy ?? values;
      const target = at(path, place.vhost, place.name);
      if (!policy) await requireAbsent(target, noun);
      await send("PUT", target, {
        pattern: values.pattern,
        "apply-to": values.target,
        priority: Number(values.priority),
        definition: readObject("Definition", values.definition),
      });
      return `Saved the ${noun} ${place.name}.`;
    },
  });
}

/**
 * @param {Kind} kind
 * @param {Policy} policy
 */
function remove({ path, noun }, policy) {
  ask({
    title: ["Delete ", name(policy.name), "?"],
    content: h("p", {}, "What it applies to loses its terms at once."),
    verb: "Delete",
    isDangerous: true,
    async act() {
      await send("DELETE", at(path, policy.vhost, policy.name));
      return `Deleted the ${noun} ${policy.name}.`;
    },
  });
}

/**
 * @param {Kind} kind
 * @returns {Listing<Policy>}
 */
function listingOf(kind) {
  const buttons = (/** @type {Policy} */ policy) =>
    kind.mayChange && [
      rowButton("Edit", policy.name, () => edit(kind, policy)),
      rowButton("Delete", policy.name, () => remove(kind, policy)),
    ];
  /** @type {import("../table.js").Column<Policy>[]} */
  const columns = [
    { title: "Policy", kind: "main", sort: "name", cell: (policy) => name(policy.name) },
    { title: "Virtual host", sort: "vhost", cell: (policy) => name(policy.vhost) },
    { title: "Pattern", cell: (policy) => code(policy.pattern) },
    { title: "Applies to", cell: (policy) => policy["apply-to"].replace("_", " ") },
    {
      title: "Priority",
      kind: "number",
      sort: "priority",
      cell: (policy) => figure(policy.priority),
    },
    { title: "Definition", kind: "prose", cell: (policy) => pairs(policy.definition) },
    { title: "Change", kind: "buttons", cell: buttons },
  ];
  return new Listing({
    path: () => kind.path,
    columns,
    key: (policy) => [policy.vhost, policy.name],
    nothing: "There are none.",
  });
}

/** @type {OpenPage} */
export function policiesPage() {
  const usual = { path: "policies", noun: "policy", mayChange: true };
  const operator = {
    path: "operator-policies",
    noun: "operator policy",
    mayChange: may("administrator"),
  };
  const [policies, operatorPolicies] = [usual, operator].map(listingOf);
  const add = (/** @type {Kind} */ kind) =>
    kind.mayChange && button(`New ${kind.noun}`, () => edit(kind));
  return {
    title: "Policies",
    load: (signal) =>
      Promise.all([policies.load(signal), operatorPolicies.load(signal), loadVhosts(signal)]),
    view: () => [
      heading("Policies"),
      card("Policies", add(usual), policies.view()),
      card("Operator policies", add(operator), operatorPolicies.view()),
    ],
  };
}
