// Starts the playground in a notebook. anywidget takes one module, so Python puts FILES, the page's files, above this.

/** The address of a module, with the modules that it imports given addresses first. */
const addresses = new Map();
function addressOf(name) {
  if (!addresses.has(name)) {
    const source = FILES[name].replace(/from "\.\/(\w+\.js)"/g, (_, other) => `from "${addressOf(other)}"`);
    addresses.set(name, URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
  }
  return addresses.get(name);
}

async function render({ model, el }) {
  const { STYLES, mount } = await import(addressOf("app.js"));
  const waiting = new Map();
  const receive = ({ id, answer }) => {
    waiting.get(id)?.(answer); // another view of the same widget may have asked
    waiting.delete(id);
  };
  model.on("msg:custom", receive);

  // Views of one widget share one board. Each change has a higher revision, so a late echo of an old one is known.
  let board = model.get("_board");
  let isFollowing = true;
  function remember(state, step) {
    if (isFollowing) return;
    board = { state, step, revision: Math.max(board.revision + 1, Date.now()) };
    model.set("_board", board);
    try {
      model.save_changes();
      model.send({ board }); // the notebook may hold the change back, but never a message
    } catch {
      // The kernel has gone. The page says so, and goes on.
    }
  }
  function follow() {
    if (model.get("_board").revision <= board.revision) return;
    [board, isFollowing] = [model.get("_board"), true];
    app.open(board.state, `another view ${board.step}`);
    isFollowing = false;
  }

  const host = el.appendChild(document.createElement("div"));
  host.dataset.lmSuppressShortcuts = "true"; // or JupyterLab would take the keys
  const app = mount(host, {
    offer: model.get("_offer"),
    styles: STYLES.map((name) => FILES[name]),
    fields: board.state,
    resumes: true,
    ask: (request) =>
      new Promise((resolve) => {
        const id = Math.random().toString(36);
        waiting.set(id, resolve);
        model.send({ id, request });
      }),
    remember,
    keys: host,
    place: "notebook",
  });
  isFollowing = false;
  model.on("change:_board", follow);
  return () => {
    model.off("msg:custom", receive);
    model.off("change:_board", follow);
    app.player.stop();
  };
}

export default { render };
