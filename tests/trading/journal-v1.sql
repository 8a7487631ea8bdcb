PRAGMA application_id = 1885430629;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE halts (at_ms INTEGER NOT NULL, reason TEXT NOT NULL);
INSERT INTO "halts" VALUES(1600,'Why.');
CREATE TABLE owner (mode TEXT NOT NULL, cex TEXT NOT NULL, wallet TEXT NOT NULL);
INSERT INTO "owner" VALUES('simulated','bybit','wallet');
CREATE TABLE trades (id TEXT PRIMARY KEY, state TEXT NOT NULL, record TEXT NOT NULL);
INSERT INTO "trades" VALUES('t','hedged','{"id":"t","symbol":"SOL","mint":"So11111111111111111111111111111111111111112","decimals":9,"direction":"buy_dex","plan":{"tokens":"10","usdc":"1500","hedge_price":"151","sol_price":"100","fx":"1","taker_fee":"0.001","infra_usd":"0.02","expected_usd":"4"},"carried":"0","opened_ms":1000,"swaps":[{"signature":"sig","min_out":9000000000,"tip":1000000,"fate":"filled","tokens":10000000000,"usdc":-1500000000,"fee":100000,"lamports":9998900000}],"hedges":[{"client_id":"th0","side":"sell","filled":"10","value":"1510","fees":{"USDT":"1.51"}}],"state":"hedged","landed_ms":1500,"closed_ms":1520}');
CREATE TABLE transfers (
    at_ms INTEGER NOT NULL, place TEXT NOT NULL, asset TEXT NOT NULL, amount TEXT NOT NULL
);
INSERT INTO "transfers" VALUES(900,'wallet','USDC','2000.5');
COMMIT;
