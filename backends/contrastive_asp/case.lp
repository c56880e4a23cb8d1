% In place of worlds.lp, where the would-be case is already there as ground rules.

holds(case,-A) :- atom(A), not holds(case,A).
holds(case,L) :- would_be(L), not atom(|L|).
