# When each doctor can see someone. A slot is open unless an appointment has it.
# Monday
- { slot: 1, doctor: Marsh, starts_at: 2027-03-08T15:30 }
- { slot: 2, doctor: Marsh, starts_at: 2027-03-08T16:30 }
# Tuesday
- { slot: 3, doctor: Marsh, starts_at: 2027-03-09T09:30 }
- { slot: 4, doctor: Okafor, starts_at: 2027-03-09T11:00 }
- { slot: 5, doctor: Lindqvist, starts_at: 2027-03-09T15:00 }
# Wednesday
- { slot: 6, doctor: Okafor, starts_at: 2027-03-10T10:00 }
- { slot: 7, doctor: Okafor, starts_at: 2027-03-10T14:00 }
- { slot: 8, doctor: Okafor, starts_at: 2027-03-10T15:30 }
# Thursday
- { slot: 9, doctor: Marsh, starts_at: 2027-03-11T09:30 }
- { slot: 10, doctor: Okafor, starts_at: 2027-03-11T10:30 }
- { slot: 11, doctor: Marsh, starts_at: 2027-03-11T13:00 }
- { slot: 12, doctor: Lindqvist, starts_at: 2027-03-11T16:00 }
# Friday
- { slot: 13, doctor: Okafor, starts_at: 2027-03-12T09:00 }
- { slot: 14, doctor: Marsh, starts_at: 2027-03-12T14:00 }
- { slot: 15, doctor: Marsh, starts_at: 2027-03-12T15:00 }
# The week after
- { slot: 16, doctor: Okafor, starts_at: 2027-03-15T11:00 }
- { slot: 17, doctor: Okafor, starts_at: 2027-03-16T10:00 }
