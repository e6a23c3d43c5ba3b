-- Aggregates and window functions.
.read sql/lib/schema.sql

--| exercise: 4.1
--| task: In one row, return the number of all `loans`, and the number of them that have been `returned`.
--| hint: `count(column)` skips NULL.
SELECT count(*) AS loans, count(returned) AS returned FROM loans;

--| exercise: 4.2
--| task: Return each `genre`, its number of `books` and their `mean_price`, rounded to 2 decimals. Order by `genre`.
--| hint: Group by the genre, and round the average.
SELECT genre, count(*) AS books, round(avg(price), 2) AS mean_price
FROM books
GROUP BY genre
ORDER BY genre;

--| exercise: 4.3
--| task: For each branch that has lent books, return its `name` and the sum of the `fines` on its loans. Put the largest sum first, and break ties by `name`.
--| hint: Join first, then group.
SELECT br.name, sum(l.fine) AS fines
FROM loans l
JOIN branches br ON br.branch_id = l.branch_id
GROUP BY br.name
ORDER BY fines DESC, br.name;

--| exercise: 4.4
--| task: Return the `member_id` and number of `loans` of each member with more than 100 loans, ordered by `member_id`.
--| hint: HAVING filters groups.
SELECT member_id, count(*) AS loans
FROM loans
GROUP BY member_id
HAVING count(*) > 100
ORDER BY member_id;

--| exercise: 4.5
--| task: Return the `title` of the ten books with the most different borrowers, and that number as `readers`. Put the most first, and break ties by `title`.
--| hint: `count` accepts DISTINCT.
SELECT b.title, count(DISTINCT l.member_id) AS readers
FROM loans l
JOIN books b ON b.book_id = l.book_id
GROUP BY b.title
ORDER BY readers DESC, b.title
LIMIT 10;

--| exercise: 4.6
--| task: Return every author's `name` and number of `books`, with 0 for those who have none. Order by `name`.
--| hint: After a LEFT JOIN, count a column of `books`.
SELECT a.name, count(b.book_id) AS books
FROM authors a
LEFT JOIN books b ON b.author_id = a.author_id
GROUP BY a.name
ORDER BY a.name;

--| exercise: 4.7
--| task: For each member `tier`, return the percentage of its loans that have a fine above 0 as `percent_fined`, rounded to 1 decimal. Order by `tier`.
--| hint: FILTER limits the rows that one aggregate sees.
SELECT m.tier, round(100 * count(*) FILTER (WHERE l.fine > 0) / count(*), 1) AS percent_fined
FROM loans l
JOIN members m ON m.member_id = l.member_id
GROUP BY m.tier
ORDER BY m.tier;

--| exercise: 4.8
--| task: Return the number of `members` for each home `branch_id` and `tier`, with a subtotal for each branch (NULL tier) and a grand total (both NULL). Order by `branch_id`, then `tier`, with NULL last in both.
--| hint: ROLLUP adds the subtotals.
SELECT branch_id, tier, count(*) AS members
FROM members
GROUP BY ROLLUP (branch_id, tier)
ORDER BY branch_id NULLS LAST, tier NULLS LAST;

--| exercise: 4.9
--| task: For each member who has borrowed, return the `member_id`, the number of `loans` and the `place` by that number, where 1 has the most. Ties share a place and leave a gap after it. Order by `place`, then `member_id`.
--| hint: A window function can sort by an aggregate.
SELECT member_id, count(*) AS loans, rank() OVER (ORDER BY count(*) DESC) AS place
FROM loans
GROUP BY member_id
ORDER BY place, member_id;

--| exercise: 4.10
--| task: Return the `genre`, `title` and `price` of the two cheapest books of each genre, breaking ties by `title`. Order by `genre`, `price` and `title`.
--| hint: Number the rows of each genre, and filter with QUALIFY.
SELECT genre, title, price
FROM books
QUALIFY row_number() OVER (PARTITION BY genre ORDER BY price, title) <= 2
ORDER BY genre, price, title;

--| exercise: 4.11
--| task: For each loan of member 5 with a fine above 0, return the `loan_id`, the `fine` and the `running_total` of these fines up to and including it. Order, and add up, by `loan_id`.
--| hint: `sum` with OVER (ORDER BY ...) is a running total.
SELECT loan_id, fine, sum(fine) OVER (ORDER BY loan_id) AS running_total
FROM loans
WHERE member_id = 5 AND fine > 0
ORDER BY loan_id;

--| exercise: 4.12
--| task: Return each book's `title`, and its `share` of the pages of all books of its genre, as a percentage rounded to 1 decimal. Order by `title`.
--| hint: PARTITION BY gives each row its group's total.
SELECT title, round(100 * pages / sum(pages) OVER (PARTITION BY genre), 1) AS share
FROM books
ORDER BY title;
