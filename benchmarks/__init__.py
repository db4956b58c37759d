"""crfc beside CRFsuite, Wapiti and CRF++, all measured in one run on one machine."""
