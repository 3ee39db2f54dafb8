import { ApiError, logIn, session } from "../api.js";
import { h } from "../dom.js";
import { Form, input } from "../forms.js";
import { brand } from "../shell.js";
import { notice } from "../widgets.js";

/** @type {Record<string, string>} */
const REFUSALS = {
  Not_Authorized: "The name or the password is wrong, or this user may not log in from here.",
  "Not management user":
    "This user needs one of the tags management, policymaker, monitoring and administrator.",
};

const form = new Form(async ({ name, password }) => {
  try {
    await logIn(name, password);
  } catch (error) {
    const words = error instanceof ApiError && REFUSALS[error.message];
    throw words ? new Error(words) : error;
  }
});

export function loginView() {
  const fields = [
    input("Name", "name", { autocomplete: "username", required: true, autofocus: true }),
    input("Password", "password", { autocomplete: "current-password", type: "password" }),
  ];
  return h(
    "main.login",
    { key: "login" },
    h("h1", {}, brand()),
    session.hasExpired &&
      notice("warn", "Your session has ended.", "A restart or a new leader ends it, too."),
    form.view(fields, h("button.solid", {}, "Log in")),
  );
}
