"""What a target's conventions say: of arguments, calls, math libraries, work-groups and waves."""
