import { DATE_ORDERS, type DateOrder } from "./options.ts";
import { badHistory } from "./table.ts";
import type { EitherOrder } from "./times.ts";

const FIRST: Record<DateOrder, string> = { dmy: "the day", mdy: "the month", ymd: "the year" };

/** What the dates of a file show of their order. */
export class DateClues {
  /** The first date of each kind, by which orders can read it and which of them agree. */
  readonly #examples = new Map<string, { time: EitherOrder; shown: string }>();

  add(time: EitherOrder, show: () => string): void {
    const readings = DATE_ORDERS.map((order) => time[order]);
    const kind = readings.map((ms) => (ms === null ? "-" : readings.indexOf(ms))).join("");
    if (!this.#examples.has(kind)) this.#examples.set(kind, { time, shown: show() });
  }

  /** Refuses a file that no order can read, or that two read differently. */
  order(file: string): DateOrder {
    const examples = [...this.#examples.values()].map((each) => ({
      ...each,
      orders: DATE_ORDERS.filter((order) => each.time[order] !== null),
    }));
    const possible = DATE_ORDERS.filter((order) => examples.every(({ orders }) => orders.includes(order)));
    const [order] = possible;
    if (!order) {
      const [one, ...others] = examples.sort((a, b) => a.orders.length - b.orders.length);
      const apart = others.find(({ orders }) => !orders.some((each) => one?.orders.includes(each)));
      const rest = (apart ? [apart] : others).map(({ shown, orders }) => `${shown} ${firstOf(orders)}`).join(", and ");
      throw badHistory(file, `${one?.shown} has ${firstOf(one?.orders)} first, but ${rest}. ${fix(DATE_ORDERS)}`);
    }
    const open = examples.find(({ time }) => possible.some((other) => time[other] !== time[order]));
    if (open) throw badHistory(file, `${open.shown} could have ${firstOf(possible)} first. ${fix(possible)}`);
    return order;
  }
}

function firstOf(orders: readonly DateOrder[] = []): string {
  return orders.map((order) => FIRST[order]).join(" or ");
}

function fix(orders: readonly DateOrder[]): string {
  return `Give --date-order ${orders.join(" or ")}.`;
}
