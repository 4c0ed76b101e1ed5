// Stands for a payment service that takes the request and never answers. It reaches nothing.
console.log(`Refunding order ${process.argv[2]}`);
setTimeout(() => {}, 60_000);
