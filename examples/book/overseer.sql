-- A person who oversees the book's agent in the console: they review decisions, and place and release holds.

CREATE ROLE overseer LOGIN PASSWORD 'overseer';
SELECT credence_grant('overseer', 'overseer');
