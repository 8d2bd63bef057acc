// Signing in, the navigation, the theme, and which view the address names.

import { session } from "./api.js";
import { attempt, useEvent } from "./hooks.js";
import { html, render, useState } from "./vendor/preact.js";
import { Assistants } from "./views/assistants.js";
import { Conversations } from "./views/conversations.js";
import { Files } from "./views/files.js";
import { Status } from "./views/status.js";

const VIEWS = { conversations: Conversations, assistants: Assistants, files: Files, status: Status };

function currentRoute() {
  if (location.hash.startsWith("#key=")) {
    session.key = decodeURIComponent(location.hash.slice(5));
    history.replaceState(null, "", location.pathname);
  }
  const [, view, id] = location.hash.match(/^#\/(\w+)\/?([\w-]*)$/) ?? [];
  return Object.hasOwn(VIEWS, view) ? { view, id } : { view: "conversations", id: "" };
}

function applyTheme() {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? preferred;
}

function switchTheme() {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

function SignIn({ wasRefused }) {
  const signIn = attempt((event) => (session.key = event.target.elements.key.value.trim()));
  return html`<form class="page sign-in" onSubmit=${signIn}>
    <h1>Sign in</h1>
    <p>Open the console link that the server printed when it started, or paste its API key here.</p>
    ${wasRefused && html`<p class="problem" role="alert">The server refused that key.</p>`}
    <label>API key<input name="key" type="password" required pattern="\\s*[ -~]+" autofocus /></label>
    <button class="primary">Sign in</button>
  </form>`;
}

function App() {
  const [route, setRoute] = useState(currentRoute);
  const [wasRefused, setRefused] = useState();
  const [notice, setNotice] = useState();
  useEvent("hashchange", () => (setRoute(currentRoute()), setNotice()));
  useEvent("session", () => setRefused(!session.key));
  useEvent("notice", (event) => setNotice(event.detail));
  const View = VIEWS[route.view];
  const skip = () => document.querySelector("main :is(textarea, input:not([hidden]), .page)")?.focus();
  return html`<button class="skip" onClick=${skip}>Skip to the content</button>
    <header>
      <img src="console/icon.svg" alt="" /><b class="wide-only">offline-assistant</b>
      <nav aria-label="Pages" class="grow">
        ${Object.keys(VIEWS).map(
          (view) => html`<a href=${`#/${view}`} aria-current=${view === route.view ? "page" : null}>
            ${view[0].toUpperCase() + view.slice(1)}
          </a>`,
        )}
      </nav>
      <button class="quiet" aria-label="Switch between light and dark" title="Light or dark" onClick=${switchTheme}>◐</button>
    </header>
    <main>${session.key ? html`<${View} id=${route.id} />` : html`<${SignIn} wasRefused=${wasRefused} />`}</main>
    ${notice && session.key && html`<div class="notice row" role="alert">
      <span class="grow">${notice}</span><button onClick=${() => setNotice()}>Dismiss</button>
    </div>`}`;
}

applyTheme();
matchMedia("(prefers-color-scheme: dark)").onchange = applyTheme;
render(html`<${App} />`, document.body);
