"""The paper's tracker: RP-KNN for each task, and the ensemble that weighs them."""
