export const total = (prices) => prices.reduce((all, price) => all + price, 0);
