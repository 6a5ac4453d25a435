"""Abbeel and Ng: learning to control a system from demonstrations, without exploring."""
