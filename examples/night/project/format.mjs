export const format = (amount) => `$${amount}`;
