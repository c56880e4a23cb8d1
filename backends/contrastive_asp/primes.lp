% The implicates of a lower bound. With --heuristic=Domain, the subset-minimal ones come first.
%
% Input: those of assignments.lp, and
%        usable(L)             the clause may have literal L
%        max_width(N)          it has at most N literals
%        premise(L)            the clause follows from this wire
%        stronger(L,M)         M implies L in the background; each L has at most one M
% Output: in(L)                 the clause has literal L

#defined stronger/2.

{ in(L) } :- usable(L).
#heuristic in(L) : usable(L). [1,false]

% A clause tacitly has what implies its literals. So the minimal ones are also the strongest.
tacit(M) :- in(L), stronger(L,M).
:- tacit(M), not in(M).
:- max_width(N), #count { L : in(L), not tacit(L) } > N.

% The clause is entailed: each assignment that falsifies it falsifies the premise. Forcing the
% assignment, and not testing it, lets clingo learn from a partial counterexample, which is far
% faster.
every(check).
holds(check,-L) :- in(L).
passes(check) :- premise(P), holds(check,-P).
