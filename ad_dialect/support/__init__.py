"""What every pass needs: diagnostics, control-flow graphs and an emitter."""
