// The playground: holds the state, and keeps every part of the page in step with it.
import { pointCard } from "./card.js";
import { controlPanel } from "./controls.js";
import { fill, html, keepingFocus, set, write } from "./dom.js";
import { Fitting } from "./fitting.js";
import { followKeys } from "./keys.js";
import { Picture } from "./picture.js";
import { PLAYING, Player } from "./player.js";
import { followPointer } from "./pointer.js";
import { resultPanel } from "./results.js";
import { DATA, checked, isForeign, openingOf, picked, problemOf, same, sourceOf, suits } from "./state.js";
import { Store } from "./store.js";
import { toolbar } from "./toolbar.js";
import { frameOf } from "./view.js";
import { word } from "./words.js";

export const STYLES = ["layout.css", "controls.css", "results.css", "picture.css"];
const NOTICE_TIME = 10000; // milliseconds

/**
 * `carrier` is what differs between a tab and a notebook: how to `ask` Python and `remember` the state, the element
 * that hears the `keys`, and the `place`, which chooses some words. It also brings the `offer`, the `styles`, and the
 * `fields` of the first state, which `resumes` if it is the user's own work so far and not a lesson to start from.
 */
export function mount(host, carrier) {
  const app = new App(carrier);
  // A shadow root keeps a notebook's styles out, and ours in.
  const shadow = host.attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(carrier.styles.join("\n"));
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(app.element);
  return app;
}

class App {
  size = { width: 0, height: 0 };
  newSign = 1;
  isMovingView = false;
  /** The data of each state that was opened, by its source, so that "Start again" can return to it. */
  lessons = new Map();
  picture = new Picture();
  player = new Player(this);
  element = html("div", { class: "playground" });
  t = (...asked) => word(this.state.language, ...asked);

  #carrier;
  #builtFor = [];
  #parts = [];
  #notice = null;
  #banner = html("div", { class: "banner", role: "status" });
  #stage = html("main");

  constructor(carrier) {
    [this.#carrier, this.offer] = [carrier, carrier.offer];
    const opening = openingOf(this.offer);
    const { state: read, faults } = checked(carrier.fields, this.offer);
    this.keepLesson(opening);
    const state = this.#arrived(read ?? opening, carrier.resumes);
    this.store = new Store(state, (before) => this.#changed(before));
    this.fitting = new Fitting(this, carrier.ask);
    followPointer(this);
    followKeys(this, carrier.keys);
    new ResizeObserver(([{ contentRect }]) => {
      this.size = { width: contentRect.width, height: contentRect.height };
      this.#refresh(false);
    }).observe(this.#stage);
    this.#changed(state);
    this.say(faults, "alert");
  }

  get state() {
    return this.store.state;
  }

  get selected() {
    return this.store.selected;
  }

  get scene() {
    return this.fitting.scene;
  }

  get facts() {
    return this.fitting.facts;
  }

  get requests() {
    return this.fitting.requests;
  }

  get model() {
    return this.offer.models[this.state.model];
  }

  get hasClasses() {
    return this.model.task === "classification";
  }

  /** The last data that was opened and is none of the offer's. */
  get opened() {
    return [...this.lessons.values()].findLast((data) => isForeign(data, this.offer));
  }

  /** The sentences of the notice that is showing. */
  get said() {
    return this.#notice?.sentences ?? [];
  }

  /** The sign by which a point is drawn. A model that has no classes leaves the labels unused, and draws all alike. */
  signOf(point) {
    return this.hasClasses ? point[2] : -1;
  }

  /** Shows the state that an address or a file describes, or another view's `step`. A damaged one changes nothing. */
  open(fields, step = null) {
    const { state: read, faults } = checked(fields, this.offer);
    if (read) {
      const state = this.#arrived(read, step !== null);
      const keepsSelection = step !== null && state.points.length === this.state.points.length;
      if (same(state.points, this.state.points)) state.points = this.state.points;
      if (same(problemOf(state), problemOf(this.state))) this.store.amend(state);
      else this.store.edit(state, step, keepsSelection ? this.selected : null);
    } else this.#carrier.remember(this.state);
    this.say(faults, "alert");
  }

  keepLesson(data) {
    this.lessons.set(sourceOf(data), picked(data, ["sample", ...DATA]));
  }

  /** Takes the offer anew, after the model's file has changed. A parameter whose default has changed follows it. */
  replaceOffer(offer) {
    const params = { ...this.state.params };
    for (const slider of offer.models.own?.sliders ?? []) {
      const old = this.offer.models.own?.sliders.find(({ name }) => name === slider.name);
      if (old?.value !== slider.value || !suits(slider, params[slider.name])) params[slider.name] = slider.value;
    }
    const model = Object.hasOwn(offer.models, this.state.model) ? this.state.model : offer.opening.model;
    this.offer = offer;
    this.store.amend({ model, params, ownModel: offer.opening.ownModel });
    this.#refresh(true);
  }

  select(index) {
    // What was typed on the card is for the point that it shows now, and a touch does not always take the focus away.
    this.element.querySelector(".card [data-typing]")?.blur();
    this.store.selected = index;
    this.draw();
  }

  /** Says something for a few seconds, or until the next edit. A value may be a function, which gives its words. */
  tell(key, values = {}, tone = "alert") {
    this.say([[key, values]], tone);
  }

  /** The same for several sentences, each a key and its values. */
  say(sentences, tone) {
    if (!sentences.length) return;
    const notice = (this.#notice = { sentences, tone });
    setTimeout(() => {
      if (this.#notice === notice) this.#notice = null;
      this.draw();
    }, NOTICE_TIME);
    this.draw();
  }

  draw() {
    keepingFocus(this.element, this.picture.element, () => {
      if (this.#builtFor[0] !== this.state.language || this.#builtFor[1] !== this.offer) this.#build();
      this.picture.draw(this);
      this.#parts.forEach((part) => part.update());
    });
    const [tone, text] = this.#status();
    write(set(this.#banner, { "data-tone": tone }), text);
  }

  #arrived(state, resumes) {
    const isUnknown = isForeign(state, this.offer) && !this.lessons.has(sourceOf(state));
    if (!resumes || isUnknown) this.keepLesson(state);
    return { ...state, frame: state.frame ?? frameOf(state, this.offer) };
  }

  /** The banner's tone and text. Nothing hides a notice, since it may be the only word of a change. */
  #status() {
    const said = this.said.map((each) => this.t(...each)).join(" ");
    if (this.#notice?.tone === "alert") return ["alert", said];
    const [tone, text] = this.#condition();
    return [tone, [text, said].filter(Boolean).join(" · ")];
  }

  #condition() {
    const [{ t, scene, requests, player }, { place }] = [this, this.#carrier];
    if (requests.connection === "gone") {
      const holdsCode = place === "tab" && [this.state.model, this.state.kernel].includes("own");
      return ["alert", t(holdsCode ? "gone.own" : `gone.${place}`)];
    }
    if (requests.connection === "waiting" && !player.playing) return ["plain", t(`waiting.${place}`)];
    return scene.reason ? ["reason", t(`title.${scene.reason.kind}`)] : ["plain", player.caption];
  }

  #changed(before) {
    const [was, now] = [before, this.state].map(problemOf);
    const needsFit = Object.keys(now).some((key) => now[key] !== was[key] && !same(now[key], was[key]));
    if (needsFit) this.#notice = null; // it spoke of the state before this one
    if (needsFit && this.store.gesture !== PLAYING) this.player.stop();
    this.element.classList.toggle("bare", !this.state.controls);
    this.#carrier.remember(this.state, this.store.step);
    this.#refresh(needsFit || now.points !== was.points || (this.state.hulls && !before.hulls && !this.scene.hulls));
  }

  #refresh(needsFit) {
    if ((this.picture.layOut(this) || needsFit) && this.picture.view) this.fitting.refit();
    this.draw();
  }

  /** Every part takes its words and its menus as it is built, so another language or offer needs them built again. */
  #build() {
    this.#builtFor = [this.state.language, this.offer];
    this.element.lang = this.state.language;
    this.#parts = [toolbar(this), controlPanel(this), pointCard(this), resultPanel(this)];
    const [bar, controls, card, results] = this.#parts.map((part) => part.element);
    fill(this.#stage, this.picture.element, card);
    const note = html("div", { class: "note" }, this.#banner);
    const helps = { "by-pointer": "pointerHelp", "by-keys": "keyHelp" };
    const help = html(
      "footer",
      {},
      Object.entries(helps).map(([kind, key]) => html("span", { class: kind }, this.t(key))),
    );
    fill(this.element, html("div", { class: "parts" }, bar, note, controls, this.#stage, help, results));
  }
}
