// Sends what is typed to Python, and shows the panes that come back, which Python has escaped.
const PAUSE = 120; // milliseconds without a keystroke, after which it is sent
const REST = 2000; // and after which the next begins another change

function render({ model, el }) {
  el.innerHTML = model.get("_form");
  const part = (selector) => el.querySelector(selector);
  const knobs = [...el.querySelectorAll(".knob")];
  const [chat, search] = [part(".chat"), part("[name=search]")];
  const shown = {};
  let timer, burst;

  function set(name, value) {
    model.set(name, value);
    model.save_changes();
  }

  function addMessage(message) {
    const row = part("template").content.firstElementChild.cloneNode(true);
    row.speaker = message.name ?? null;
    row.querySelector("select").value = message.role;
    row.querySelector("textarea").value = message.text;
    chat.append(row);
    return row.querySelector("textarea");
  }

  function addReply() {
    const last = chat.lastElementChild?.querySelector("select").value;
    return addMessage({ role: last === "user" ? "assistant" : "user", text: "" });
  }

  function inputs() {
    const messages = [...chat.children].map((row) => ({
      text: row.querySelector("textarea").value.toWellFormed(),
      role: row.querySelector("select").value,
      name: row.speaker,
    }));
    return { ...Object.fromEntries(knobs.map((knob) => [knob.name, knob.value])), chat: messages };
  }

  function sendSoon(target) {
    const now = Date.now();
    const goesOn = burst?.target === target && now - burst.last < REST;
    burst = { target, last: now, began: goesOn ? burst.began : now };
    clearTimeout(timer);
    timer = setTimeout(() => set("_inputs", { ...inputs(), burst: burst.began }), PAUSE);
  }

  // Another view of the same widget may have changed them.
  function showInputs() {
    if (el.contains(document.activeElement)) return;
    const given = model.get("_inputs");
    for (const knob of knobs) knob.value = given[knob.name];
    chat.replaceChildren();
    given.chat.forEach(addMessage);
    if (!given.chat.length) addReply();
  }

  // A pane that has not changed keeps what is being typed in it. One that has keeps what was open.
  function showPanes() {
    for (const [name, html] of Object.entries(model.get("_panes"))) {
      if (html === shown[name]) continue;
      const pane = part(`[data-pane=${name}]`);
      const wasOpen = [...pane.querySelectorAll("details")].map((details) => details.open);
      pane.innerHTML = shown[name] = html;
      const now = pane.querySelectorAll("details");
      if (now.length === wasOpen.length) now.forEach((details, at) => (details.open = wasOpen[at]));
      for (const box of pane.querySelectorAll("[data-text]")) box.value = JSON.parse(box.dataset.text);
    }
  }

  const actions = {
    add: () => addReply().focus(),
    remove(button) {
      button.closest(".message").remove();
      set("_inputs", inputs());
    },
    apply(button) {
      const boxes = [...part("[data-pane=editor]").querySelectorAll("textarea")];
      const fields = Object.fromEntries(boxes.map((box) => [box.name, box.value.toWellFormed()]));
      model.send({ id: JSON.parse(button.dataset.entry), fields });
    },
  };

  el.addEventListener("input", ({ target }) => {
    if (target === search) set("_query", search.value);
    else if (target.closest(".knob, .chat")) sendSoon(target);
  });
  el.addEventListener("click", ({ target }) => {
    const row = target.closest("[data-id]");
    if (target.dataset.action) actions[target.dataset.action](target);
    else if (row && !getSelection().toString()) {
      set("_chosen", JSON.parse(row.dataset.id));
      part("[data-pane=why]").scrollIntoView({ block: "center" });
    }
  });
  chat.addEventListener("keydown", (event) => {
    const box = event.target;
    if (event.key !== "Enter" || event.isComposing || !box.matches("textarea")) return;
    if (event.shiftKey) {
      event.preventDefault(); // JupyterLab would swallow the line break.
      box.setRangeText("\n", box.selectionStart, box.selectionEnd, "end");
      sendSoon(box);
    } else if (box.matches(".message:last-child textarea")) {
      event.preventDefault();
      actions.add();
    }
  });
  model.on("change:_inputs", showInputs);
  model.on("change:_panes", showPanes);
  showInputs();
  showPanes();
  search.value = model.get("_query");
}

export default { render };
