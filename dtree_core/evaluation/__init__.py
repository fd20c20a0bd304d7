"""Prediction errors and scores of trees and forests."""
