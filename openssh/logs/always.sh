# Stands in for since.sh in a search of all times.
set_cutoff() { cutoff='' ceiling=''; }
is_too_old() { false; }
search_text() { on_text find_capped; }
