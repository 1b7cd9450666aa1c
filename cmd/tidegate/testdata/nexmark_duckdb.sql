-- The queries of docs/nexmark.md that DuckDB spells in another way, each on the line after its name.
-- q4
WITH won AS (SELECT a.category, max(price) AS final, max(b.ts) + INTERVAL 10 SECOND AS closed FROM auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires GROUP BY a.id, a.category) SELECT time_bucket(INTERVAL 1 MINUTE, closed - INTERVAL 1 MICROSECOND) AS window_start, window_start + INTERVAL 1 MINUTE AS window_end, category, avg(final) AS price FROM won GROUP BY ALL;
-- q5
WITH panes AS (SELECT time_bucket(INTERVAL 2 SECOND, ts) AS pane, auction, count(*) AS n FROM bid GROUP BY ALL) SELECT * FROM (SELECT pane - to_seconds(2 * k) AS window_start, window_start + INTERVAL 10 SECOND AS window_end, auction, sum(n)::BIGINT AS bids FROM panes, range(5) r(k) GROUP BY ALL) QUALIFY bids = max(bids) OVER (PARTITION BY window_start);
-- q6
WITH won AS (SELECT a.seller, max(price) AS final, max(b.ts) + INTERVAL 10 SECOND AS closed FROM auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires GROUP BY a.id, a.seller) SELECT seller, avg(final) OVER (PARTITION BY seller ORDER BY closed ROWS 9 PRECEDING) AS price FROM won;
-- q7
WITH w AS (SELECT time_bucket(INTERVAL 10 SECOND, ts) AS window_start, window_start + INTERVAL 10 SECOND AS window_end, auction, price, bidder, ts, extra FROM bid) SELECT w.* FROM w JOIN (SELECT window_start, max(price) AS price FROM w GROUP BY ALL) USING (window_start, price);
-- q8
SELECT DISTINCT time_bucket(INTERVAL 10 SECOND, p.ts) AS window_start, window_start + INTERVAL 10 SECOND AS window_end, p.id, p.name FROM person p JOIN auction a ON p.id = a.seller AND time_bucket(INTERVAL 10 SECOND, p.ts) = time_bucket(INTERVAL 10 SECOND, a.ts);
-- q9
SELECT min(b.ts) AS window_start, max(b.ts) + INTERVAL 10 SECOND AS window_end, id, item_name, seller, category, max(price) AS price, arg_min(bidder, (-price, b.ts)) AS bidder, arg_min(b.ts, (-price, b.ts)) AS ts FROM auction a JOIN bid b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires GROUP BY id, item_name, seller, category;
-- q11
SELECT min(ts) AS window_start, max(ts) + INTERVAL 10 SECOND AS window_end, bidder, count(*) AS bids FROM (SELECT bidder, ts, sum(fresh) OVER (PARTITION BY bidder ORDER BY ts) AS visit FROM (SELECT bidder, ts, coalesce(ts >= lag(ts) OVER (PARTITION BY bidder ORDER BY ts) + INTERVAL 10 SECOND, true)::INT AS fresh FROM bid)) GROUP BY bidder, visit;
-- q12
SELECT time_bucket(INTERVAL 10 SECOND, ts) AS window_start, window_start + INTERVAL 10 SECOND AS window_end, bidder, count(*) AS bids FROM bid GROUP BY ALL;
-- q15
SELECT time_bucket(INTERVAL 1 DAY, ts) AS window_start, window_start + INTERVAL 1 DAY AS window_end, count(*) AS bids, count(*) FILTER (WHERE price < 10000) AS cheap_bids, count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_bids, count(*) FILTER (WHERE price >= 1000000) AS dear_bids, count(DISTINCT bidder) AS bidders, count(DISTINCT bidder) FILTER (WHERE price < 10000) AS cheap_bidders, count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_bidders, count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS dear_bidders, count(DISTINCT auction) AS auctions, count(DISTINCT auction) FILTER (WHERE price < 10000) AS cheap_auctions, count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_auctions, count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS dear_auctions FROM bid GROUP BY ALL;
-- q16
SELECT time_bucket(INTERVAL 1 DAY, ts) AS window_start, window_start + INTERVAL 1 DAY AS window_end, channel, max(strftime(ts, '%H:%M')) AS minute, count(*) AS bids, count(*) FILTER (WHERE price < 10000) AS cheap_bids, count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_bids, count(*) FILTER (WHERE price >= 1000000) AS dear_bids, count(DISTINCT bidder) AS bidders, count(DISTINCT bidder) FILTER (WHERE price < 10000) AS cheap_bidders, count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_bidders, count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS dear_bidders, count(DISTINCT auction) AS auctions, count(DISTINCT auction) FILTER (WHERE price < 10000) AS cheap_auctions, count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_auctions, count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS dear_auctions FROM bid GROUP BY ALL;
-- q17
SELECT time_bucket(INTERVAL 1 DAY, ts) AS window_start, window_start + INTERVAL 1 DAY AS window_end, auction, min(price) AS least, max(price) AS most, avg(price) AS mean, sum(price)::BIGINT AS total, count(*) AS bids, count(*) FILTER (WHERE price < 10000) AS cheap_bids, count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middling_bids, count(*) FILTER (WHERE price >= 1000000) AS dear_bids FROM bid GROUP BY ALL;
-- q18
SELECT time_bucket(INTERVAL 10 SECOND, ts) AS window_start, window_start + INTERVAL 10 SECOND AS window_end, * FROM bid QUALIFY row_number() OVER (PARTITION BY window_start, bidder, auction ORDER BY ts DESC) = 1;
-- q19
SELECT *, row_number() OVER (PARTITION BY window_start, auction ORDER BY price DESC, ts) AS place FROM (SELECT time_bucket(INTERVAL 10 SECOND, ts) AS window_start, window_start + INTERVAL 10 SECOND AS window_end, * FROM bid) QUALIFY place <= 10;
