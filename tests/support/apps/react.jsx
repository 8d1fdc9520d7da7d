import { lazy, Suspense, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";

const Table = lazy(() => import("./react-table.jsx"));

function App() {
  const [tides, setTides] = useState(null);
  useEffect(() => {
    fetch("/tides.json")
      .then((response) => response.json())
      .then(setTides);
  }, []);
  if (!tides) return <p>Loading</p>;
  return (
    <main>
      <h1>Tides by React</h1>
      <p>{tides.notice}</p>
      <Suspense>
        <Table rows={tides.rows} />
      </Suspense>
    </main>
  );
}

createRoot(document.getElementById("app")).render(<App />);
