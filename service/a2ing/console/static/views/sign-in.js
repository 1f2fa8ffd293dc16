import { html } from "../html.js";
import { tidy } from "../names.js";
import { poll, pollWithToken } from "../poll.js";
import { giveName } from "../session.js";
import { state } from "../state.js";
import { Empty } from "./widgets.js";

const submitting = (use) => (event) => {
  event.preventDefault();
  use(event.target.elements.secret?.value ?? event.target.elements.person.value);
};
const focus = (field) => field && queueMicrotask(() => field.focus());

function useName(name) {
  if (tidy(name)) giveName(tidy(name));
  poll();
}

export function SignIn() {
  let content = html`<${Empty} title="Connecting">This page carries on by itself.<//>`;
  if (state.needsToken)
    content = html`<form key="token" class="panel" onSubmit=${submitting(pollWithToken)}>
      <h2>This console needs a token</h2>
      <input autocomplete="username" value="a2ing" hidden />
      <label for="token">Ask whoever runs it for the value of A2ING_CONSOLE_TOKEN.</label>
      <input
        id="token"
        name="secret"
        type="password"
        autocomplete="current-password"
        required
        ref=${focus}
      />
      <button class="primary">Open</button>
      ${state.tokenRefused && html`<p id="token-refused" class="bad" role="alert">That token is wrong.</p>`}
    </form>`;
  else if (state.session)
    content = html`<form key="name" class="panel" onSubmit=${submitting(useName)}>
      <h2>Who is labelling?</h2>
      <label for="person">Your name is saved with each label that you give.</label>
      <input
        id="person"
        name="person"
        autocomplete="name"
        maxlength="100"
        required
        dir="auto"
        ref=${focus}
      />
      <button class="primary">Start</button>
    </form>`;
  return html`<main id="sign-in">${content}</main>`;
}
