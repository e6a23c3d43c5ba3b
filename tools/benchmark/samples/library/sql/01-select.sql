-- Selecting and filtering rows of one table.
.read sql/lib/schema.sql

--| exercise: 1.1
--| task: Return the `name` and `opened` date of every branch, ordered by `name`.
--| hint: List the two columns after SELECT.
SELECT name, opened FROM branches ORDER BY name;

--| exercise: 1.2
--| task: Return the `title` and `pages` of the books with more than 500 pages, ordered by `title`.
--| hint: Put the condition in WHERE.
SELECT title, pages FROM books WHERE pages > 500 ORDER BY title;

--| exercise: 1.3
--| task: Return the `book_id`, `title` and `published` year of the books published from 1990 to 1999, both included, ordered by `book_id`.
--| hint: BETWEEN includes both of its ends.
SELECT book_id, title, published
FROM books
WHERE published BETWEEN 1990 AND 1999
ORDER BY book_id;

--| exercise: 1.4
--| task: Return the `title` and `genre` of the books whose genre is 'poetry' or 'travel', ordered by `title`.
--| hint: IN compares with a list of values.
SELECT title, genre FROM books WHERE genre IN ('poetry', 'travel') ORDER BY title;

--| exercise: 1.5
--| task: Return the `member_id` and `name` of the members whose email is NULL, ordered by `member_id`.
--| hint: `= NULL` is never true.
SELECT member_id, name FROM members WHERE email IS NULL ORDER BY member_id;

--| exercise: 1.6
--| task: Return each `genre` that a book has, once, in alphabetical order.
--| hint: DISTINCT removes repeated rows.
SELECT DISTINCT genre FROM books ORDER BY genre;

--| exercise: 1.7
--| task: Return the `title` and `price` of the five dearest books, dearest first. Break ties by `title`.
--| hint: Sort downwards, then LIMIT.
SELECT title, price FROM books ORDER BY price DESC, title LIMIT 5;

--| exercise: 1.8
--| task: Return each book's `title` and its `size`: 'short' below 200 pages, 'medium' from 200 to 449, and 'long' from 450. Order by `title`.
--| hint: CASE takes the first branch that is true.
SELECT title,
       CASE WHEN pages < 200 THEN 'short' WHEN pages < 450 THEN 'medium' ELSE 'long' END AS size
FROM books
ORDER BY title;

--| exercise: 1.9
--| task: Return the `title`, `genre` and `price` of the books that cost less than 20 and whose genre is 'mystery' or 'science'. Order by `title`.
--| hint: AND binds tighter than OR, so use brackets.
SELECT title, genre, price
FROM books
WHERE price < 20 AND (genre = 'mystery' OR genre = 'science')
ORDER BY title;

--| exercise: 1.10
--| task: Return the `loan_id`, `member_id` and `fine` of the loans with a fine of at least 7, largest fine first, then by `loan_id`.
--| hint: ORDER BY takes several keys, each with its own direction.
SELECT loan_id, member_id, fine FROM loans WHERE fine >= 7 ORDER BY fine DESC, loan_id;
