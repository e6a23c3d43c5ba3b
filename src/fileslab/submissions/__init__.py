"""Find each learner and their answers in the files that a class has handed in."""
