-- Joins and subqueries.
.read sql/lib/schema.sql

--| exercise: 2.1
--| task: Return each book's `title` and its author's name as `author`, ordered by `title`.
--| hint: Both tables have `author_id`.
SELECT b.title, a.name AS author
FROM books b
JOIN authors a ON a.author_id = b.author_id
ORDER BY b.title;

--| exercise: 2.2
--| task: Return the `name` and `tier` of the members whose home branch is called 'Canal Side', ordered by `name`.
--| hint: Join to `branches`, and filter on its name.
SELECT m.name, m.tier
FROM members m
JOIN branches br ON br.branch_id = m.branch_id
WHERE br.name = 'Canal Side'
ORDER BY m.name;

--| exercise: 2.3
--| task: For each loan that has not been returned, return its `loan_id`, the member's name as `member` and the book's `title`. Order by `loan_id`.
--| hint: An open loan has NULL in `returned`. Join twice.
SELECT l.loan_id, m.name AS member, b.title
FROM loans l
JOIN members m ON m.member_id = l.member_id
JOIN books b ON b.book_id = l.book_id
WHERE l.returned IS NULL
ORDER BY l.loan_id;

--| exercise: 2.4
--| task: Return every member's name as `member`, and the name of the member who referred them as `referrer`, or NULL if nobody did. Order by `member`.
--| hint: LEFT JOIN the table to itself.
SELECT m.name AS member, r.name AS referrer
FROM members m
LEFT JOIN members r ON r.member_id = m.referred_by
ORDER BY member;

--| exercise: 2.5
--| task: Return the `name` of each author who has no book in the library, in alphabetical order.
--| hint: Try NOT EXISTS.
SELECT a.name
FROM authors a
WHERE NOT EXISTS (SELECT 1 FROM books b WHERE b.author_id = a.author_id)
ORDER BY a.name;

--| exercise: 2.6
--| task: Return the `book_id` and `title` of the books that have never been lent, ordered by `book_id`.
--| hint: A subquery can list the books that have been lent.
SELECT book_id, title
FROM books
WHERE book_id NOT IN (SELECT book_id FROM loans)
ORDER BY book_id;

--| exercise: 2.7
--| task: Return the `title` and `price` of the books that cost more than the average of all books, ordered by `title`.
--| hint: A subquery with one value can stand on one side of `>`.
SELECT title, price FROM books WHERE price > (SELECT avg(price) FROM books) ORDER BY title;

--| exercise: 2.8
--| task: Return the `genre`, `title` and `pages` of the longest book of each genre, with all of them if there is a tie. Order by `genre`, then `title`.
--| hint: Compare with the maximum in a subquery that refers to the outer row's genre.
SELECT b.genre, b.title, b.pages
FROM books b
WHERE b.pages = (SELECT max(o.pages) FROM books o WHERE o.genre = b.genre)
ORDER BY b.genre, b.title;

--| exercise: 2.9
--| task: For the loans that member 7 took out at a branch other than their home branch, return the `loan_id` and that branch's name as `branch`. Order by `loan_id`.
--| hint: Both `loans` and `members` have a `branch_id`.
SELECT l.loan_id, br.name AS branch
FROM loans l
JOIN members m ON m.member_id = l.member_id
JOIN branches br ON br.branch_id = l.branch_id
WHERE m.member_id = 7 AND l.branch_id <> m.branch_id
ORDER BY l.loan_id;

--| exercise: 2.10
--| task: Return the `title` of each book that both member 3 and member 12 have borrowed, once, in alphabetical order.
--| hint: INTERSECT keeps the rows that two queries share.
SELECT title
FROM books
WHERE book_id IN (
    SELECT book_id FROM loans WHERE member_id = 3
    INTERSECT
    SELECT book_id FROM loans WHERE member_id = 12
)
ORDER BY title;
