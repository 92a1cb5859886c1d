// How counts and prices are written.

/** The sign that goes before each figure of an answer that is an estimate. */
export const about = ({ exact }) => (exact ? "" : "≈ ");

/** To the cent, or to three digits if that is finer. */
export function money({ total, currency }, times = 1) {
  const amount = total * times;
  const digits = amount > 0 && amount < 1 ? 2 - Math.floor(Math.log10(amount)) : 2;
  return amount.toLocaleString("en", { style: "currency", currency, maximumFractionDigits: digits });
}
