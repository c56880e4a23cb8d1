% The cheapest choice of candidate clauses that excludes the known counterexamples.
% Fastest with --opt-strategy=usc --opt-usc-shrink=min.
%
% Input: those of assignments.lp, and
%        candidate(P,C)        clause C may go into part P: theta, theta_prime or chi
%        member(C,L)           clause C has literal L
%        row(R,S), option(R,C) side S needs one of these clauses
%        counterfactual(L)     side 2 has no lower bound, and must be satisfiable with this wire
%        joinable(C), novel(U) see "Pairs"
%        counterexample(R,S)   side S must exclude assignment R
%        false(R,C)            clause C is false in assignment R
%        criterion(N)          the highest N comes first
%        weight(N,P,C,W)       clause C in part P adds W to criterion N
% Output: clause(P,C)          part P has clause C
%         contains(C,L)        clause C, which may be a pair, has literal L

#defined candidate/2. #defined member/2. #defined row/2. #defined option/2.
#defined counterfactual/1. #defined joinable/1. #defined novel/1.
#defined counterexample/2. #defined false/2. #defined weight/4.

% Side 1 is theta & chi, and side 2 is theta_prime & chi.
part(1,(theta;chi)). part(2,(theta_prime;chi)).

% Pick candidates so that every row is covered.
{ pick(P,C) } :- candidate(P,C).
picked(S,C) :- pick(P,C), part(S,P).
:- row(R,S), not picked(S,C) : option(R,C).

% The counterfactual, which is the assignment `case`, satisfies side 2.
some(case) :- counterfactual(_).
:- counterfactual(L), not holds(case,L).
:- some(case), picked(2,C), holds(case,-L) : member(C,L).

% Pairs. A clause C of theta and a literal U of theta_prime may be joined into one clause of chi:
% the same size, with more shared. If the instance entailed U, or the counterfactual satisfied C,
% that half would do. Splitting a pair strengthens both sides, so the rows hold of the halves.
{ pair(C,U) } :- joinable(C), novel(U), member(U,L), not member(C,L), not member(C,-L).
paired(theta,C) :- pair(C,_).
paired(theta_prime,U) :- pair(_,U).
:- paired(P,C), not pick(P,C).
:- joinable(C), 2 { pair(C,U) }.
:- novel(U), 2 { pair(C,U) }.
:- paired(theta,C), member(C,L), holds(case,L).

% Each counterexample falsifies an unpaired clause of its side, or both halves of a pair.
alone(P,C) :- pick(P,C), not paired(P,C).
excluded(R) :- counterexample(R,S), false(R,C), alone(P,C), part(S,P).
excluded(R) :- pair(C,U), false(R,C), false(R,U).
:- counterexample(R,_), not excluded(R).

% The explanation.
clause(P,C) :- alone(P,C).
clause(chi,(C,U)) :- pair(C,U).
has(S,C) :- clause(P,C), part(S,P).
contains(C,L) :- member(C,L).
contains((C,U),L) :- joinable(C), novel(U), member((C;U),L).

% Pairs come only where the size is first. They leave it as it is, and add to no later criterion.
later(N) :- criterion(N), criterion(N+1).
:~ pick(P,C), weight(N,P,C,W), not later(N). [W@N,P,C]
:~ alone(P,C), weight(N,P,C,W), later(N). [W@N,P,C]
