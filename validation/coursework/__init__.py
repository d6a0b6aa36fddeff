"""Coursework: exercise sheets for a class, their marks, and SMO step by step."""
