import { at, get, requireAbsent, send, session } from "../api.js";
import { loadVhosts, vhostField } from "../broker.js";
import { h } from "../dom.js";
import { ask, checkbox, input } from "../forms.js";
import { Listing } from "../table.js";
import { badge, button, code, heading, name, none, rowButton } from "../widgets.js";

/**
 * @import {Column} from "../table.js"
 * @typedef {{name: string, tags: string[], defined_by?: string}} User
 * @typedef {{user: string, vhost: string, configure: string, write: string, read: string}} Permission
 */

const TAGS = ["management", "policymaker", "monitoring", "administrator"];
const RIGHTS = /** @type {const} */ (["configure", "write", "read"]);

/**
 * A user who is saved without it loses the password.
 * @param {string} user
 */
function storedPassword(user) {
  return get(at("users", user), undefined, { columns: "password_hash,hashing_algorithm" });
}

/** @param {User} [user] or else a new one */
function edit(user) {
  const tags = [...new Set([...TAGS, ...(user?.tags ?? [])])];
  const boxes = tags.map((tag, i) =>
    checkbox(tag, { name: `tag${i}`, checked: user?.tags.includes(tag) }),
  );
  const password = { type: "password", autocomplete: "new-password", required: !user };
  ask({
    title: user ? ["Edit ", name(user.name)] : "New user",
    content: [
      !user && input("Name", "name", { required: true }),
      input(user ? "New password, if it changes" : "Password", "password", password),
      h("div.pair", { role: "group", "aria-label": "Tags" }, boxes),
    ],
    verb: "Save",
    async act(values) {
      const userName = user?.name ?? values.name;
      if (!user) await requireAbsent(at("users", userName), "user");
      await send("PUT", at("users", userName), {
        ...(values.password ? { password: values.password } : await storedPassword(userName)),
        tags: tags.filter((_, i) => `tag${i}` in values),
      });
      return `Saved the user ${userName}.`;
    },
  });
}

/** @param {User} user */
function remove(user) {
  const isSelf = user.name === session.user?.name;
  ask({
    title: ["Delete ", name(user.name), "?"],
    content: h(
      "p",
      {},
      isSelf ? "That is you: you are logged out." : "Its connections are closed.",
    ),
    verb: "Delete",
    isDangerous: true,
    async act() {
      await send("DELETE", at("users", user.name));
      return `Deleted the user ${user.name}.`;
    },
  });
}

/**
 * @param {string} user
 * @param {Permission} [permission] or else a new one
 */
function permit(user, permission) {
  ask({
    title: ["Permissions of ", name(user), permission && [" in ", name(permission.vhost)]],
    content: [
      !permission && vhostField(),
      h("p.faint", {}, "Each is a pattern for the names of queues and exchanges."),
      RIGHTS.map((right) =>
        input(right[0].toUpperCase() + right.slice(1), right, {
          value: permission?.[right] ?? ".*",
        }),
      ),
    ],
    verb: "Save",
    async act({ vhost, ...rights }) {
      await send("PUT", at("permissions", permission?.vhost ?? vhost, user), rights);
      return `Saved the permissions of ${user}.`;
    },
  });
}

/** @param {Permission} permission */
function revoke({ user, vhost }) {
  ask({
    title: ["Shut ", name(user), " out of ", name(vhost), "?"],
    content: h("p", {}, "Its connections to that virtual host are closed."),
    verb: "Revoke",
    isDangerous: true,
    async act() {
      await send("DELETE", at("permissions", vhost, user));
      return `Revoked the permissions of ${user}.`;
    },
  });
}

/** @type {Column<User>[]} */
const USER_COLUMNS = [
  { title: "User", kind: "main", cell: (user) => name(user.name) },
  {
    title: "Tags",
    kind: "prose",
    cell: ({ tags }) =>
      tags.length > 0
        ? h(
            "div",
            {},
            tags.map((tag) => badge(name(tag))),
          )
        : none(),
  },
  {
    title: "Change",
    kind: "buttons",
    cell: (user) =>
      user.defined_by
        ? none("from the settings")
        : [
            rowButton("Grant", `permissions to ${user.name}`, () => permit(user.name)),
            rowButton("Edit", user.name, () => edit(user)),
            rowButton("Delete", user.name, () => remove(user)),
          ],
  },
];

/** @type {Column<Permission>[]} */
const PERMISSION_COLUMNS = [
  { title: "User", sort: "user", cell: (item) => name(item.user) },
  { title: "Virtual host", sort: "vhost", cell: (item) => name(item.vhost) },
  { title: "Configure", cell: (item) => code(item.configure) },
  { title: "Write", cell: (item) => code(item.write) },
  { title: "Read", cell: (item) => code(item.read) },
  {
    title: "Change",
    kind: "buttons",
    cell: (item) => [
      rowButton("Edit", `${item.user} in ${item.vhost}`, () => permit(item.user, item)),
      rowButton("Revoke", `${item.user} in ${item.vhost}`, () => revoke(item)),
    ],
  },
];

/** @type {import("../types.js").OpenPage} */
export function usersPage(choices) {
  const users = new Listing(
    {
      path: () => "users",
      columns: USER_COLUMNS,
      fields: ["name", "tags", "defined_by"],
      key: (user) => user.name,
      nothing: "There are no users.",
      pageSize: 15,
    },
    choices,
  );
  const permissions = new Listing({
    path: () => "permissions",
    columns: PERMISSION_COLUMNS,
    key: (item) => [item.user, item.vhost],
    nothing: "Nobody has any.",
    order: "user",
    pageSize: 15,
  });
  return {
    title: "Users",
    load: (signal) =>
      Promise.all([users.load(signal), permissions.load(signal), loadVhosts(signal)]),
    view: () => [
      heading("Users", { actions: button("New user", () => edit()) }),
      users.card(users.filterBox("Filter by name")),
      permissions.card(h("h2", {}, "Permissions"), permissions.filterBox("Filter by user")),
    ],
  };
}
