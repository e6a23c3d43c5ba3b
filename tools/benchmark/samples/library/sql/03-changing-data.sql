-- Changing data. Each exercise starts from the freshly loaded tables.
.read sql/lib/schema.sql

--| exercise: 3.1
--| task: Add branch 7, called 'Tram Depot', opened on 2025-02-03, with 18 seats.
--| hint: Use INSERT INTO with VALUES.
--| verify: SELECT * FROM branches ORDER BY branch_id
INSERT INTO branches (branch_id, name, opened, seats) VALUES (7, 'Tram Depot', DATE '2025-02-03', 18);

--| exercise: 3.2
--| task: Add two authors: 101, 'Quill Zigzag', born in 1984, and 102, 'Nib Zeppelin', whose year of birth is NULL. Both write in 'English'.
--| hint: VALUES takes several rows, with commas between them.
--| verify: SELECT * FROM authors ORDER BY author_id
INSERT INTO authors (author_id, name, language, born)
VALUES (101, 'Quill Zigzag', 'English', 1984), (102, 'Nib Zeppelin', 'English', NULL);

--| exercise: 3.3
--| task: Add a 'standard' member called 'Reader Zinc', who joined branch 2 on 2025-01-06, with no email and no referrer. Compute the `member_id` as one more than the highest so far.
--| hint: INSERT can take its rows from a SELECT.
--| verify: SELECT * FROM members ORDER BY member_id
INSERT INTO members (member_id, name, tier, joined, branch_id)
SELECT max(member_id) + 1, 'Reader Zinc', 'standard', DATE '2025-01-06', 2 FROM members;

--| exercise: 3.4
--| task: The branch called 'Old Mill' has been rebuilt. Set its `seats` to 64.
--| hint: Without WHERE, UPDATE changes every row.
--| verify: SELECT * FROM branches ORDER BY branch_id
UPDATE branches SET seats = 64 WHERE name = 'Old Mill';

--| exercise: 3.5
--| task: Raise the `price` of every book of the genre 'science' by 1.50.
--| hint: The new value may refer to the old one.
--| verify: SELECT book_id, price FROM books ORDER BY book_id
UPDATE books SET price = price + 1.50 WHERE genre = 'science';

--| exercise: 3.6
--| task: Set the `fine` to 0 on all loans of the members whose tier is 'junior'.
--| hint: Find those members in a subquery.
--| verify: SELECT member_id, count(*) AS loans, sum(fine) AS fines FROM loans GROUP BY member_id ORDER BY member_id
UPDATE loans SET fine = 0 WHERE member_id IN (SELECT member_id FROM members WHERE tier = 'junior');

--| exercise: 3.7
--| task: Delete the loans that were returned before 2023-04-01 and have a fine of 0.
--| hint: DELETE takes the same WHERE as SELECT.
--| verify: SELECT branch_id, count(*) AS loans, sum(loan_id) AS id_sum FROM loans GROUP BY branch_id ORDER BY branch_id
DELETE FROM loans WHERE returned < DATE '2023-04-01' AND fine = 0;

--| exercise: 3.8
--| task: Delete the authors who have no book in the library.
--| hint: Use NOT EXISTS with a subquery on `books`.
--| verify: SELECT author_id, name FROM authors ORDER BY author_id
DELETE FROM authors WHERE NOT EXISTS (SELECT 1 FROM books WHERE books.author_id = authors.author_id);
