-- Working with text.
.read sql/lib/schema.sql

--| exercise: 6.1
--| task: Return each `book_id` and a `label` made of the title, a space and the year of publication in round brackets. Order by `book_id`.
--| hint: `||` joins text.
SELECT book_id, title || ' (' || published || ')' AS label FROM books ORDER BY book_id;

--| exercise: 6.2
--| task: Return the `title` of each book that contains 'lantern' in any letter case, in alphabetical order.
--| hint: ILIKE ignores case.
SELECT title FROM books WHERE title ILIKE '%lantern%' ORDER BY title;

--| exercise: 6.3
--| task: Return the `title` and its number of `characters` for the five longest titles, longest first. Break ties by `title`.
--| hint: Use `length`.
SELECT title, length(title) AS characters FROM books ORDER BY characters DESC, title LIMIT 5;

--| exercise: 6.4
--| task: Return each `member_id` and a `card` code: 'M-' and then the id, padded with zeros to five digits. Order by `member_id`.
--| hint: `lpad` needs text, so cast the id.
SELECT member_id, 'M-' || lpad(member_id::VARCHAR, 5, '0') AS card FROM members ORDER BY member_id;

--| exercise: 6.5
--| task: Return each email `domain` (what follows the @) in lower case, and its number of `members`. Leave out members without an email, and order by `domain`.
--| hint: `split_part` takes one piece of a string.
SELECT lower(split_part(email, '@', 2)) AS domain, count(*) AS members
FROM members
WHERE email IS NOT NULL
GROUP BY domain
ORDER BY domain;

--| exercise: 6.6
--| task: Return the `book_id` and `shelf` of the books whose shelf mark is not exactly three capital letters, a hyphen and three digits. Order by `book_id`.
--| hint: `regexp_full_match` tests the whole string.
SELECT book_id, shelf
FROM books
WHERE NOT regexp_full_match(shelf, '[A-Z]{3}-[0-9]{3}')
ORDER BY book_id;

--| exercise: 6.7
--| task: Return each `title` and its `sort_title`, which is the title without a leading 'The ' or 'A '. Order by `sort_title`, then `title`.
--| hint: `^` ties a pattern to the start of the text.
SELECT title, regexp_replace(title, '^(The|A) ', '') AS sort_title
FROM books
ORDER BY sort_title, title;

--| exercise: 6.8
--| task: For each author who has books, return the `name`, and as `titles` their titles in alphabetical order, joined by a semicolon and a space. Order by `name`.
--| hint: `string_agg` takes its own ORDER BY.
SELECT a.name, string_agg(b.title, '; ' ORDER BY b.title) AS titles
FROM authors a
JOIN books b ON b.author_id = a.author_id
GROUP BY a.name
ORDER BY a.name;

--| exercise: 6.9
--| task: Split the titles at spaces. Return each `word`, in lower case, that occurs at least five times, and its number of `uses`. Put the most used first, and break ties by `word`.
--| hint: `string_split` makes a list, and `unnest` turns it into rows.
SELECT word, count(*) AS uses
FROM (SELECT unnest(string_split(lower(title), ' ')) AS word FROM books)
GROUP BY word
HAVING count(*) >= 5
ORDER BY uses DESC, word;
