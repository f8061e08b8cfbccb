-- Two people who oversee the book's agent in the console, and share its queue.

CREATE ROLE overseer LOGIN PASSWORD 'overseer';
CREATE ROLE colleague LOGIN PASSWORD 'colleague';
SELECT credence_grant('overseer', 'overseer'), credence_grant('colleague', 'overseer');
