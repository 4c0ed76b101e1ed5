export function subtotal(items) {
  return items.reduce((sum, { cents, count }) => sum + cents * count, 0);
}

export function total(items) {
  return subtotal(items);
}
