// Starts the playground in a tab of its own: requests go to the server, and the state goes into the address.
import { fromAddress, toAddress } from "./address.js";
import { STYLES, mount } from "./app.js";
import { word } from "./words.js";

const HEARTBEAT = 1000; // milliseconds

async function ask(request) {
  const response = await fetch("ask", { method: "POST", body: JSON.stringify(request) });
  if (response.status === 403) throw new Error("Another server has this port now.");
  return response.status <= 400 ? response.json() : { error: await response.text() };
}

const [offer, ...styles] = await Promise.all([
  ask({ kind: "offer" }),
  ...STYLES.map(async (name) => (await fetch(name)).text()),
]);

let writing;
function remember(state) {
  // Browsers limit how often the address may change, so wait for a pause.
  clearTimeout(writing);
  writing = setTimeout(() => history.replaceState(null, "", `#${toAddress(state, offer)}`), 100);
  document.documentElement.lang = state.language;
  document.title = `margins · ${word(state.language, "playground")}`;
}

const fieldsOf = (url) => fromAddress(new URL(url).hash.slice(1));
const fields = fieldsOf(location.href);
const resumes = performance.getEntriesByType("navigation")[0]?.type === "reload";
const carrier = { offer, styles, fields, resumes, ask, remember, keys: document, place: "tab" };
const app = mount(document.getElementById("playground"), carrier);
// By the time this is heard, `remember` may have written the old state over the new address.
addEventListener("hashchange", ({ newURL }) => app.open(fieldsOf(newURL)));

/** Finds out whether the server is still there, and whether the model's file has been saved. */
async function listen() {
  const answer = await app.requests.checkConnection();
  if (answer && answer.revision !== app.offer.revision) {
    const offer = await app.requests.send({ kind: "offer" });
    if (offer?.models) app.replaceOffer(offer);
  }
  setTimeout(listen, HEARTBEAT);
}
setTimeout(listen, HEARTBEAT);
