"""What a run takes from the machine: settings, files, plug-ins, threads and its log."""
