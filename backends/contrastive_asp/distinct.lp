% Added to cover.lp: the explanation differs in meaning from each earlier one.
%
% Input: earlier(J)                  J numbers an earlier explanation
%        had(J,S,C), had(J,S,C,L)    side S of explanation J has clause C, with literal L

#defined had/3. #defined had/4.

% In some assignment, apart(J), one side is false in just one of the two.
some(apart(J)) :- earlier(J).
false_now(J,S) :- earlier(J), has(S,C), holds(apart(J),-L) : contains(C,L).
false_then(J,S) :- had(J,S,C), holds(apart(J),-L) : had(J,S,C,L).
differs(J) :- false_now(J,S), not false_then(J,S).
differs(J) :- false_then(J,S), not false_now(J,S).
:- earlier(J), not differs(J).
