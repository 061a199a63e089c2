"use strict";
// Asks for the page again each second, and takes over what has changed. A card that is open stays open.
(() => {
  const PAUSE = 1000;
  const MOST_CARDS = 300;
  const byId = (id) => document.getElementById(id);

  function take(page) {
    if (!page?.getElementById("arrived")) return location.reload();
    for (const part of document.querySelectorAll("[data-live]")) {
      const fresh = page.getElementById(part.id);
      if (!part.isEqualNode(fresh)) part.replaceWith(fresh);
    }
    const arrived = byId("arrived");
    arrived.append(...[...page.getElementById("arrived").children].filter((card) => !byId(card.id)));
    for (const card of [...arrived.children].slice(0, -MOST_CARDS)) if (!card.open) card.remove();
    setTimeout(ask, PAUSE);
  }

  function ask() {
    // Unlike fetch, this gives a document without any text being parsed as markup by the page's own script.
    const request = new XMLHttpRequest();
    request.open("GET", location.href);
    request.responseType = "document";
    request.onloadend = () => {
      byId("offline").hidden = request.status > 0;
      if (request.status) take(request.response);
      else setTimeout(ask, 2 * PAUSE);
    };
    request.send();
  }

  setTimeout(ask, PAUSE / 2);
})();
