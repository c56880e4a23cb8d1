% Which animals fly? The facts about them are in zoo.lp.
bird(X) :- penguin(X).
fly(X) :- bird(X), not grounded(X).
fly(X) :- animal(X), jetpack(X).
grounded(X) :- penguin(X).
grounded(X) :- injured(X).
:- jetpack(X), injured(X).

#external jetpack(X) : animal(X).
#show fly/1.
