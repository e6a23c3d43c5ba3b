-- A lending library, as it stood at the end of 2024. All of its data is made up.

CREATE TABLE branches (
    branch_id INTEGER PRIMARY KEY,
    name      VARCHAR NOT NULL,
    opened    DATE NOT NULL,
    seats     INTEGER NOT NULL
);

CREATE TABLE authors (
    author_id INTEGER PRIMARY KEY,
    name      VARCHAR NOT NULL,
    language  VARCHAR NOT NULL,
    born      INTEGER
);

-- A row is a title, of which the library may hold many copies.
CREATE TABLE books (
    book_id   INTEGER PRIMARY KEY,
    title     VARCHAR NOT NULL,
    author_id INTEGER NOT NULL,
    genre     VARCHAR NOT NULL,
    published INTEGER NOT NULL,
    pages     INTEGER NOT NULL,
    price     DECIMAL(5, 2) NOT NULL,
    shelf     VARCHAR NOT NULL,
    sequel_of INTEGER, -- the book_id of the book before it in a series
    FOREIGN KEY (author_id) REFERENCES authors (author_id)
);

CREATE TABLE members (
    member_id   INTEGER PRIMARY KEY,
    name        VARCHAR NOT NULL,
    email       VARCHAR,
    tier        VARCHAR NOT NULL,
    joined      DATE NOT NULL,
    branch_id   INTEGER NOT NULL, -- the home branch
    referred_by INTEGER, -- the member_id of an earlier member
    FOREIGN KEY (branch_id) REFERENCES branches (branch_id)
);

CREATE TABLE loans (
    loan_id     INTEGER PRIMARY KEY,
    book_id     INTEGER NOT NULL,
    member_id   INTEGER NOT NULL,
    branch_id   INTEGER NOT NULL, -- where the book was borrowed
    borrowed_at TIMESTAMP NOT NULL,
    due         DATE NOT NULL,
    returned    DATE, -- NULL while the loan is open
    fine        DECIMAL(5, 2) NOT NULL,
    FOREIGN KEY (book_id) REFERENCES books (book_id),
    FOREIGN KEY (member_id) REFERENCES members (member_id),
    FOREIGN KEY (branch_id) REFERENCES branches (branch_id)
);

INSERT INTO branches VALUES
    (1, 'Clock Tower', '1962-05-14', 120),
    (2, 'Canal Side', '1978-09-04', 48),
    (3, 'Old Mill', '1985-03-18', 36),
    (4, 'Orchard Row', '1999-11-01', 55),
    (5, 'Ferry Steps', '2008-06-23', 22),
    (6, 'Glasshouse', '2017-01-09', 70);

INSERT INTO authors VALUES
    (1, 'Inkpot Footnote', 'English', 1954),
    (2, 'Margin Dactyl', 'Spanish', 1937),
    (3, 'Nib Anagram', 'Spanish', 1951),
    (4, 'Blotter Glyph', 'English', 1946),
    (5, 'Nib Bracket', 'Spanish', 1927),
    (6, 'Serif Bracket', 'Spanish', 1920),
    (7, 'Margin Comma', 'Spanish', 1944),
    (8, 'Blotter Ellipsis', 'English', 1954),
    (9, 'Blotter Hyphen', 'English', NULL),
    (10, 'Serif Footnote', 'Spanish', 1945),
    (11, 'Quill Footnote', 'Spanish', 1927),
    (12, 'Nib Glyph', 'Polish', 1925),
    (13, 'Margin Anagram', 'English', 1924),
    (14, 'Margin Bracket', 'Spanish', 1949),
    (15, 'Inkpot Comma', 'Polish', 1945),
    (16, 'Nib Comma', 'French', 1935),
    (17, 'Inkpot Anagram', 'Polish', 1951),
    (18, 'Margin Glyph', 'English', NULL),
    (19, 'Margin Hyphen', 'French', 1947),
    (20, 'Nib Ellipsis', 'Polish', 1953),
    (21, 'Blotter Dactyl', 'French', 1926),
    (22, 'Inkpot Dactyl', 'English', 1946),
    (23, 'Quill Glyph', 'Spanish', 1921),
    (24, 'Margin Ellipsis', 'French', 1928);

INSERT INTO books VALUES
    (1, 'The Overdue Ladder', 4, 'fantasy', 2012, 430, 30.00, 'FAN-798', NULL),
    (2, 'The Upholstered Viaduct', 17, 'science', 1997, 257, 11.50, 'SCI-614', NULL),
    (3, 'Upholstered Glaciers', 4, 'cookery', 1978, 628, 37.50, 'COO-880', NULL),
    (4, 'The Reluctant Walrus', 7, 'fantasy', 1983, 240, 17.00, 'FAN-308', NULL),
    (5, 'A Reluctant Turnip', 4, 'poetry', 1979, 537, 11.50, 'POE-237', NULL),
    (6, 'The Soggy Viaduct', 11, 'mystery', 2005, 591, 29.50, 'MYS-536', NULL),
    (7, 'Upholstered Turnips', 7, 'poetry', 1999, 105, 19.50, 'POE-113', NULL),
    (8, 'The Portable Lantern', 14, 'mystery', 1999, 443, 32.50, 'mys-857', NULL),
    (9, 'The Portable Stapler', 17, 'science', 2000, 79, 27.50, 'SCI-911', 2),
    (10, 'The Lopsided Lantern', 21, 'mystery', 2012, 259, 39.00, 'MYS-713', NULL),
    (11, 'Notes on the Soggy Glacier', 11, 'travel', 1992, 183, 17.00, 'TRA-386', NULL),
    (12, 'Humming Lanterns', 5, 'history', 2010, 442, 34.50, 'HIS-811', NULL),
    (13, 'The Laminated Glacier', 13, 'fantasy', 1987, 413, 26.00, 'FAN-172', NULL),
    (14, 'Knitted Walruses', 4, 'cookery', 1998, 114, 21.50, 'COO-754', NULL),
    (15, 'A Knitted Viaduct', 10, 'history', 1989, 479, 18.50, 'HIS-775', NULL),
    (16, 'Notes on the Laminated Walrus', 3, 'mystery', 2008, 282, 14.50, 'MYS-609', NULL),
    (17, 'Humming Viaducts', 17, 'science', 2003, 306, 23.00, 'SCI-210', 9),
    (18, 'Soggy Staplers', 13, 'poetry', 1979, 264, 31.00, 'POE-879', NULL),
    (19, 'The Reluctant Compass', 4, 'history', 1992, 413, 33.50, 'HIS-382', NULL),
    (20, 'Notes on the Humming Glacier', 19, 'travel', 1982, 519, 11.50, 'TRA-753', NULL),
    (21, 'Notes on the Spare Turnip', 20, 'science', 1978, 227, 31.50, 'SCI-495', NULL),
    (22, 'Overdue Compasses', 4, 'poetry', 1982, 674, 10.50, 'POE-725', 5),
    (23, 'Lopsided Teapots', 16, 'mystery', 1994, 472, 26.50, 'MYS-639', NULL),
    (24, 'A Lopsided Compass', 17, 'history', 2006, 340, 25.00, 'HIS-770', NULL),
    (25, 'A Reluctant Viaduct', 1, 'cookery', 1991, 107, 17.00, 'COO-699', NULL),
    (26, 'Reluctant Ladders', 13, 'cookery', 1996, 471, 10.00, 'COO 866', NULL),
    (27, 'Notes on the Soggy Lantern', 11, 'cookery', 1990, 553, 23.00, 'COO-539', NULL),
    (28, 'The Soggy Walrus', 13, 'fantasy', 1990, 211, 22.50, 'FAN-579', 13),
    (29, 'Notes on the Knitted Stapler', 4, 'cookery', 2002, 184, 20.00, 'COO-566', NULL),
    (30, 'The Spare Lantern', 12, 'poetry', 1985, 436, 35.00, 'POE-227', NULL),
    (31, 'The Soggy Compass', 17, 'science', 2006, 493, 30.00, 'SCI-696', 17),
    (32, 'Notes on the Portable Teapot', 5, 'history', 1984, 556, 14.00, 'HIS-344', NULL),
    (33, 'Notes on the Portable Turnip', 10, 'travel', 2008, 431, 24.50, 'TRA-739', NULL),
    (34, 'A Spare Walrus', 20, 'science', 2012, 669, 19.00, 'SCI-815', NULL),
    (35, 'The Upholstered Ladder', 8, 'fantasy', 1991, 264, 9.50, 'FAN-614', NULL),
    (36, 'The Laminated Stapler', 1, 'history', 1992, 91, 9.00, 'HIS-535', NULL),
    (37, 'The Lopsided Viaduct', 8, 'poetry', 1993, 152, 17.00, 'POE-174', NULL),
    (38, 'Notes on the Portable Glacier', 8, 'science', 1999, 554, 29.50, 'SCI-595', NULL),
    (39, 'The Lopsided Walrus', 11, 'history', 2007, 200, 11.50, 'HIS-862', NULL),
    (40, 'The Reluctant Glacier', 4, 'poetry', 1984, 328, 31.50, 'POE-534', 22),
    (41, 'The Laminated Viaduct', 12, 'fantasy', 1996, 625, 18.50, 'FAN-397', NULL),
    (42, 'Knitted Turnips', 21, 'history', 1982, 395, 12.00, 'HIS-573', NULL),
    (43, 'Notes on the Portable Viaduct', 3, 'mystery', 2012, 560, 36.50, 'MYS-68', NULL),
    (44, 'A Humming Compass', 1, 'cookery', 1995, 147, 26.00, 'COO-318', NULL),
    (45, 'Laminated Teapots', 11, 'history', 1985, 430, 27.50, 'HIS-324', NULL),
    (46, 'A Spare Compass', 4, 'history', 2004, 673, 24.50, 'HIS-682', NULL),
    (47, 'Knitted Ladders', 8, 'fantasy', 1993, 290, 32.50, 'FAN-425', 35),
    (48, 'Notes on the Upholstered Walrus', 8, 'cookery', 1999, 438, 8.50, 'COO-948', NULL),
    (49, 'A Humming Walrus', 13, 'poetry', 2000, 263, 30.50, 'POE-915', NULL),
    (50, 'Knitted Teapots', 18, 'fantasy', 2012, 244, 12.50, 'FAN-281', NULL),
    (51, 'Overdue Lanterns', 10, 'travel', 1977, 592, 10.50, 'TRA-326', NULL),
    (52, 'Notes on the Upholstered Stapler', 6, 'poetry', 1994, 496, 11.00, 'POE-122b', NULL),
    (53, 'Notes on the Laminated Compass', 18, 'history', 2010, 406, 12.00, 'HIS-186', NULL),
    (54, 'The Overdue Stapler', 4, 'history', 1981, 211, 13.00, 'HIS-126', NULL),
    (55, 'Portable Walruses', 8, 'fantasy', 1995, 598, 28.50, 'FAN-883', 47),
    (56, 'Knitted Glaciers', 13, 'history', 1997, 404, 15.50, 'HIS-926', NULL),
    (57, 'Humming Turnips', 16, 'poetry', 1980, 111, 33.00, 'POE-825', NULL),
    (58, 'A Spare Glacier', 1, 'travel', 2000, 155, 36.50, 'TRA-953', NULL),
    (59, 'Notes on the Portable Compass', 21, 'cookery', 2009, 74, 14.00, 'COO-470', NULL),
    (60, 'Knitted Compasses', 14, 'fantasy', 1991, 230, 31.00, 'FAN-859', NULL);

INSERT INTO members VALUES
    (1, 'Reader Obsidian', 'obsidian@Post.Example', 'junior', '2018-02-27', 4, NULL),
    (2, 'Reader Tungsten', 'tungsten@letters.example', 'standard', '2018-04-03', 4, NULL),
    (3, 'Reader Jasper', 'jasper@inbox.example', 'standard', '2018-04-27', 4, NULL),
    (4, 'Reader Pyrite', 'pyrite@letters.example', 'standard', '2018-06-09', 1, 1),
    (5, 'Reader Lignite', 'lignite@Post.Example', 'standard', '2018-07-19', 4, 4),
    (6, 'Reader Tin', 'tin@inbox.example', 'standard', '2018-08-08', 6, 5),
    (7, 'Reader Chalk', 'chalk@letters.example', 'standard', '2018-10-04', 5, 1),
    (8, 'Reader Shale', NULL, 'standard', '2018-12-02', 2, 7),
    (9, 'Reader Calcite', 'calcite@post.example', 'standard', '2018-12-17', 6, 8),
    (10, 'Reader Dolomite', 'dolomite@letters.example', 'standard', '2019-02-02', 4, NULL),
    (11, 'Reader Feldspar', 'feldspar@post.example', 'standard', '2019-02-24', 1, 8),
    (12, 'Reader Opal', 'opal@Post.Example', 'junior', '2019-04-09', 3, NULL),
    (13, 'Reader Gneiss', 'gneiss@letters.example', 'standard', '2019-05-08', 3, 11),
    (14, 'Reader Nickel', 'nickel@post.example', 'senior', '2019-05-22', 6, 11),
    (15, 'Reader Basalt', 'basalt@Post.Example', 'senior', '2019-07-21', 6, NULL),
    (16, 'Reader Bronze', 'bronze@letters.example', 'standard', '2019-09-14', 6, 9),
    (17, 'Reader Pewter', 'pewter@inbox.example', 'junior', '2019-10-07', 3, 9),
    (18, 'Reader Zircon', 'zircon@post.example', 'senior', '2019-12-04', 6, 7),
    (19, 'Reader Quartz', 'quartz@letters.example', 'junior', '2019-12-21', 4, 16),
    (20, 'Reader Garnet', NULL, 'standard', '2020-01-24', 2, NULL),
    (21, 'Reader Slate', 'slate@inbox.example', 'senior', '2020-03-17', 1, NULL),
    (22, 'Reader Agate', 'agate@post.example', 'standard', '2020-04-25', 2, NULL),
    (23, 'Reader Galena', 'galena@post.example', 'senior', '2020-05-12', 5, 22),
    (24, 'Reader Amber', 'amber@inbox.example', 'senior', '2020-05-30', 3, 16),
    (25, 'Reader Borax', 'borax@Post.Example', 'standard', '2020-07-05', 6, 16),
    (26, 'Reader Topaz', 'topaz@letters.example', 'junior', '2020-08-22', 6, 17),
    (27, 'Reader Bismuth', NULL, 'junior', '2020-09-29', 3, 21),
    (28, 'Reader Umber', 'umber@inbox.example', 'junior', '2020-10-15', 5, 22),
    (29, 'Reader Cobalt', 'cobalt@inbox.example', 'standard', '2020-11-08', 5, 18),
    (30, 'Reader Talc', 'talc@inbox.example', 'standard', '2020-11-19', 4, 18),
    (31, 'Reader Marble', 'marble@letters.example', 'junior', '2021-01-04', 3, 30),
    (32, 'Reader Gypsum', 'gypsum@Post.Example', 'standard', '2021-02-12', 5, 20),
    (33, 'Reader Pumice', 'pumice@post.example', 'standard', '2021-03-28', 6, 23),
    (34, 'Reader Beryl', 'beryl@post.example', 'junior', '2021-04-28', 6, 20),
    (35, 'Reader Granite', 'granite@letters.example', 'standard', '2021-05-31', 4, 23),
    (36, 'Reader Graphite', 'graphite@inbox.example', 'senior', '2021-06-12', 5, 32),
    (37, 'Reader Schist', 'schist@post.example', 'senior', '2021-07-29', 4, NULL),
    (38, 'Reader Onyx', NULL, 'senior', '2021-08-10', 2, 33),
    (39, 'Reader Mica', 'mica@letters.example', 'standard', '2021-09-10', 6, 30),
    (40, 'Reader Flint', NULL, 'senior', '2021-11-09', 4, 28),
    (41, 'Reader Iron', NULL, 'senior', '2021-12-27', 3, 36),
    (42, 'Reader Copper', 'copper@Post.Example', 'senior', '2022-02-06', 4, 41);

-- Every loan runs for 21 days.
INSERT INTO loans BY NAME
SELECT *, borrowed_at::DATE + 21 AS due FROM read_csv('data/loans.csv');
