% An answer in the user's names. theta(C,"a") theta(C,neg("b")) is the clause a | ~b of theta,
% and theta(C,false) is the empty clause.
%
% Input: name(A,Text), clause(P,C), contains(C,L)

#defined name/2.

says(P,C,Text) :- clause(P,C), contains(C,A), name(A,Text).
says(P,C,neg(Text)) :- clause(P,C), contains(C,-A), name(A,Text).
says(P,C,false) :- clause(P,C), #false : contains(C,_).

#show.
#show theta(C,X) : says(theta,C,X).
#show theta_prime(C,X) : says(theta_prime,C,X).
#show chi(C,X) : says(chi,C,X).
