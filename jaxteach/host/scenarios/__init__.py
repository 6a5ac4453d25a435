"""Problems, learners and scenarios, from constructors that name what is wrong with their input."""
