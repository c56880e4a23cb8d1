% Which nodes can be reached from the first?
#external edge(1..3,1..3).
reach(1).
reach(Y) :- reach(X), edge(X,Y).
