% An optimal explanation, as a choice among candidate clauses.
% Fastest with --opt-strategy=usc --opt-usc-shrink=min.
%
% Input: those of worlds.lp, and
%        usable(L), max_width(N)
%        upper(S,L)            side 1 is theta & chi, side 2 is theta_prime & chi
%        would_be(L)           side 2 has no lower bound, and must be satisfiable with this wire
%        prime(P,C)            clause C follows from the lower bounds that part P answers to
%        member(C,L)
%        criterion(R)          the highest R comes first
%        weight(R,P,L,W)       literal L in part P adds W to criterion R
% Output: pick(P,C), literal(P,C,L)

#defined usable/1. #defined would_be/1. #defined prime/2. #defined member/2. #defined weight/4.

part(1,(theta;chi)). part(2,(theta_prime;chi)).

% With lower bounds, an optimum has only prime implicates, and these keep the bounds.
candidate(P,C) :- prime(P,C).

% A would-be side needs just one model. So theta_prime is literals, and a clause of chi is a prime
% of the instance, alone or with one literal that makes it true in that model.
candidate(theta_prime,unit(L)) :- would_be(_), usable(L).
candidate(chi,C) :- would_be(_), prime(theta,C).
candidate(chi,join(C,L)) :- would_be(_), prime(theta,C), usable(L), not member(C,L), not member(C,-L),
                            max_width(N), #count { M : member(C,M) } < N.
contains(C,L) :- member(C,L).
contains(unit(L),L) :- candidate(_,unit(L)).
contains(join(C,L),L) :- candidate(_,join(C,L)).
contains(join(C,L),M) :- candidate(_,join(C,L)), member(C,M).

{ pick(P,C) } :- candidate(P,C).
has(S,C) :- pick(P,C), part(S,P).

% Each side entails its upper bound: every world meets the bound or falsifies a clause.
% A clause of one literal forces the world instead, so that clingo learns from partial
% counterexamples. Literals that clash are never optimal: the empty clause costs less.
every(side(S)) :- upper(S,_).
fine(side(S)) :- upper(S,U), holds(side(S),U).
fine(side(S)) :- every(side(S)), has(S,C), not length(C,1), holds(side(S),-L) : contains(C,L).
holds(side(S),L) :- every(side(S)), has(S,C), length(C,1), contains(C,L).

% The would-be case satisfies side 2.
some(case) :- would_be(_).
:- would_be(L), not holds(case,L).
:- some(case), upper(2,U), not holds(case,U).
:- some(case), has(2,C), holds(case,-L) : contains(C,L).

% A clause weighs what its literals do.
length(C,N) :- candidate(_,C), N = #count { L : contains(C,L) }.
adds(R,P,C,N) :- criterion(R), candidate(P,C), N = #sum { W,L : contains(C,L), weight(R,P,L,W) }.
:~ pick(P,C), adds(R,P,C,N), N > 0. [N@R,P,C]

% No level may be empty: clingo would skip it, and report the next one's lower bound in its place.
{ idle(R) } :- criterion(R).
:~ idle(R). [1@R]

#show pick/2.
#show literal(P,C,L) : pick(P,C), contains(C,L).
