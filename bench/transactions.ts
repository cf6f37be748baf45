// `npm run bench:transactions -- [COUNT] [OPTION...]` runs that one group, with COUNT transactions in each measurement.
if (/^\d+$/.test(process.argv[2] ?? "")) [process.env["PONTOON_TRANSACTIONS"]] = process.argv.splice(2, 1);
process.argv.push("transactions");
await import("./run.ts");
