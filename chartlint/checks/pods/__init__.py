"""What Pods run, and with which flags. Rules of several families read that."""
