"""The stages that train, adapt and score a GMM-UBM."""
