// The shell: navigation around whichever page the URL names.
import { Empty, Loading, Notice } from "../components/feedback.js";
import { Page } from "../components/page.js";
import { connection } from "../lib/api.js";
import { html, useErrorBoundary, useLayoutEffect, useRef, useState } from "../lib/dom.js";
import { pageOf } from "../lib/query.js";
import { href, useQuery } from "../lib/router.js";
import { lapsed, logouts, useSession } from "../lib/session.js";
import { useStore } from "../lib/store.js";
import { LoginDialog } from "./login-dialog.js";
import { pages } from "./pages.js";
import { TopBar } from "./top-bar.js";

/** @import { PageComponent } from "./pages.js" */

/** @type {Map<string, PageComponent>} */
const loadedPages = new Map();

/** @param {{name: string}} props */
function LazyPage({ name }) {
  const page = pages.get(name);
  const [crash] = useErrorBoundary((error) => console.error(error));
  const [outcome, setOutcome] = useState(/** @type {Error | true | null} */ (null));
  useLayoutEffect(() => {
    page?.load().then((module) => {
      loadedPages.set(name, module.default);
      setOutcome(true);
    }, setOutcome);
  }, []);

  if (!page) {
    return html`<${Page} title="No such page" timed=${false}>
      <${Empty} title="There is no page called “${name}”"><a href=${href({})}>Go to the grid</a><//>
    <//>`;
  }
  const failure = crash ?? (outcome instanceof Error && outcome);
  if (failure) {
    return html`<${Page} title="Something went wrong" timed=${false}>
      <${Empty} title="This page could not be shown">${String(failure)}. Reload to try again.<//>
    <//>`;
  }
  const Component = loadedPages.get(name);
  return Component ? html`<${Component} />` : html`<${Loading} what="the page" />`;
}

export function App() {
  const query = useQuery();
  const { banner, user } = useSession();
  const link = useStore(connection);
  // A page whose login has ended stays, under a dialog that asks for another.
  const wasLoggedIn = useStore(lapsed) || user;
  const name = link === "login" && !wasLoggedIn ? "login" : pageOf(query);
  const subject = JSON.stringify([name, useStore(logouts), ...["c", "h", "G"].map((param) => query.get(param))]);
  const main = useRef(/** @type {HTMLElement | null} */ (null));
  const first = useRef(true);

  // A new page starts at its top, also for a screen reader. After Back, the browser then restores the position.
  useLayoutEffect(() => {
    if (!first.current) {
      scrollTo(0, 0);
      if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    }
    first.current = false;
  }, [subject]);

  return html`<button type="button" class="skip button" onClick=${() => main.current?.focus()}>Skip to the page</button>
    ${banner && html`<aside class="banner" aria-label="Notice">${banner}</aside>`}
    ${query.get("hide-hf") !== "true" && name !== "wall" && html`<${TopBar} current=${pages.get(name)?.tab} />`}
    <main ref=${main} tabindex="-1">
      <${LazyPage} key=${subject} name=${name} />
      ${
        link === "lost" &&
        html`<div class="toast">
        <${Notice} state="unreachable"><b>gmetad is not answering.</b> What you see may be out of date. Still trying.<//>
      </div>`
      }
      <p id="graph-keys" hidden>
        Left and right arrows move the cursor. Shift with an arrow selects, and Enter zooms in. Plus and minus zoom.
      </p>
    </main>
    <${LoginDialog} />`;
}
