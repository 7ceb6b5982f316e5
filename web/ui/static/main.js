import { App } from "./app/app.js";
import { startClock } from "./lib/clock.js";
import { html, render } from "./lib/dom.js";
import { startRouter } from "./lib/router.js";
import { startSession } from "./lib/session.js";
import { startTheme } from "./lib/theme.js";

startTheme();
startRouter();
startClock();
startSession();
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));
