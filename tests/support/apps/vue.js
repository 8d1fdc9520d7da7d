import { createApp, h, onMounted, ref, Transition } from "vue";

createApp({
  setup() {
    const tides = ref(null);
    onMounted(() => {
      const request = new XMLHttpRequest();
      request.onload = () => (tides.value = JSON.parse(request.responseText));
      request.open("GET", "/tides.json");
      request.send();
    });
    const renderPage = ({ notice, rows }) =>
      h("main", [
        h("h1", "Tides by Vue"),
        h("p", notice),
        h(
          "ul",
          rows.map((row) => h("li", row)),
        ),
      ]);
    // The content enters only after the leave transition of the placeholder, which needs animation frames.
    return () => h(Transition, { mode: "out-in" }, () => (tides.value ? renderPage(tides.value) : h("p", "Loading")));
  },
}).mount("#app");
