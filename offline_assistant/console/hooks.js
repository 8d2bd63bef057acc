// Loading data, and reporting failures.

import { useEffect, useRef, useState } from "./vendor/preact.js";

export const notify = (text) => dispatchEvent(new CustomEvent("notice", { detail: text }));

/** Wraps an event handler, so that its failure is shown. */
export const attempt = (action) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await action(event);
  } catch (error) {
    notify(error.message);
  }
};

export function useEvent(name, handler) {
  useEffect(() => {
    addEventListener(name, handler);
    return () => removeEventListener(name, handler);
  });
}

/** Loads when `keys` change, and again after `pollAfter(data)` milliseconds if that gives any. */
export function useLoaded(load, keys, pollAfter = () => 0) {
  const [state, setState] = useState({});
  const reload = useRef();
  useEffect(() => {
    let timer;
    let latest = 0;
    let data;
    reload.current = async () => {
      const mine = ++latest;
      clearTimeout(timer);
      let error;
      const loaded = await load().catch((failure) => void (error = failure.message));
      if (mine !== latest) return;
      data = error ? data : loaded;
      setState({ data, error });
      const wait = data && pollAfter(data);
      if (wait) timer = setTimeout(reload.current, document.hidden ? 10 * wait : wait);
    };
    reload.current();
    return () => {
      latest = NaN;
      clearTimeout(timer);
    };
  }, keys);
  return { ...state, reload: () => reload.current?.() };
}
